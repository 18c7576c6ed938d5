terraform import sandhub_workshop.intro intro

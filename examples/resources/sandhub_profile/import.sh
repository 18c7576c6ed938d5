terraform import sandhub_profile.lab lab

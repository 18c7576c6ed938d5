# The hub and its node agent. `make image` gathers the context, so nothing is pulled.
FROM scratch
COPY root /
# A new volume takes this folder's owner.
COPY --chown=65532:65532 data /var/lib/sandhub
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["sandhub", "serve", "--config", "/etc/sandhub/sandhub.hcl"]

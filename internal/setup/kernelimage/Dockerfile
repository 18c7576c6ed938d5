# The image for default_image: a kernel, and uv to install a notebook's packages.
FROM python:3.13-slim
RUN pip install --no-cache-dir ipykernel uv pandas pyarrow matplotlib \
 && useradd --create-home --uid 1000 sandbox
USER sandbox
WORKDIR /home/sandbox

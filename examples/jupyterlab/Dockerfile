FROM python:3.13-slim
RUN pip install --no-cache-dir 'jupyterhub==5.4.*' 'jupyterlab==4.*' && useradd --create-home --uid 1000 student
USER student
WORKDIR /home/student

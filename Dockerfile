FROM python:3.11-slim AS build

# The usual registry has only the CUDA build of torch for Linux, which is some GB larger.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG TORCH_VERSION=2.13.0

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/retally/bin:$PATH
RUN python -m venv /opt/retally \
    && pip install --no-deps --index-url "$TORCH_INDEX" "torch==$TORCH_VERSION"

WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY migrations migrations
COPY static static
COPY templates templates
# Naming the version again keeps pip from trading this torch for another.
RUN pip install --constraint constraints.txt ".[sentence-transformers]" "torch==$TORCH_VERSION"


FROM python:3.11-slim

RUN useradd --uid 10001 --create-home retally \
    && install -d -o retally -g retally -m 700 /data /models
COPY --from=build /opt/retally /opt/retally

ENV PATH=/opt/retally/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    RETALLY_DATA=/data \
    RETALLY_HOST=0.0.0.0 \
    RETALLY_PORT=8640 \
    HF_HOME=/models
USER 10001
WORKDIR /home/retally
VOLUME /data
EXPOSE 8640
CMD ["retally", "serve"]

FROM python:3.11-slim AS build

WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY migrations migrations
COPY static static
COPY templates templates
# uv can ask for the CPU build of torch. pip would take the CUDA build, which is some GB larger.
RUN pip install --no-cache-dir --constraint constraints.txt uv \
    && python -m venv /opt/retally \
    && uv pip install --python /opt/retally/bin/python --no-cache --compile-bytecode \
        --torch-backend cpu --constraint constraints.txt ".[sentence-transformers]" torch==2.13.0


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

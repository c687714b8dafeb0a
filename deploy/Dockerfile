# From the repository's root: docker build -f deploy/Dockerfile -t wordspan .
FROM python:3.12-slim

# The wheels bring FFmpeg and ONNX Runtime, so no system package is needed.
RUN --mount=type=bind,target=/src \
    pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --uid 10001 --user-group --home-dir /models wordspan \
    && install --directory --owner wordspan --group wordspan /models /data

# Loopback inside a container can't be published, so the server listens on every interface.
ENV WORDSPAN_HOST=0.0.0.0 WORDSPAN_CACHE=/models/bundles HF_HOME=/models/huggingface
ENV WORDSPAN_DATA_DIR=/data

# By number, so that Kubernetes can tell that it isn't root.
USER 10001:10001
VOLUME /models /data
EXPOSE 8000

# Healthy means ready, so that `docker compose up --wait` returns when requests will be served.
# Not with urllib, which would ask a proxy if the environment names one.
HEALTHCHECK --start-period=15m CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.getenv('WORDSPAN_PORT') or 8000); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]

ENTRYPOINT ["wordspan"]
CMD ["serve"]

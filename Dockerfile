# Untested: this has been linted, but never built. See docs/deployment.md.
#   docker build --target cpu --tag heartsay:cpu .
#   docker build --target gpu --tag heartsay:gpu .

FROM python:3.11-slim-bookworm AS builder
ENV PATH=/opt/venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/venv
WORKDIR /src
COPY pyproject.toml constraints.txt ./

# The libraries are a layer of their own, so that a change of code does not fetch them again.
FROM builder AS libraries
RUN python -c "import tomllib; p = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*p['dependencies'], *p['optional-dependencies']['servers'], sep=chr(10))" >requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt

FROM builder AS application
COPY README.md LICENSE ./
COPY app app
COPY audio_models audio_models
RUN pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm AS runner
RUN useradd --uid 10001 --user-group --no-log-init --create-home heartsay \
    && install --directory --owner heartsay --group heartsay --mode 700 /data /models
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 HEARTSAY_DATA_DIR=/data HEARTSAY_MODELS_DIR=/models
COPY deploy/healthcheck.py /opt/healthcheck.py
USER 10001:10001
WORKDIR /home/heartsay
VOLUME ["/data", "/models"]
EXPOSE 8000
# A first start downloads and converts the models.
HEALTHCHECK --interval=30s --timeout=20s --start-period=30m CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["heartsay"]
# A published port cannot reach the container's loopback. On this address the server needs a token before it starts.
CMD ["serve", "--host", "0.0.0.0"]
COPY --from=libraries /opt/venv /opt/venv
COPY --from=application /opt/venv /opt/venv

# CUDA comes in torch's wheels, and the driver from the host.
FROM runner AS gpu
ENV HEARTSAY_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runner AS cpu

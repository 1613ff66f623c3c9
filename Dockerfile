# docker build -t sinktrace:cpu .
# docker build -t sinktrace:cuda --build-arg DEVICE=cuda .
FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/sinktrace/bin:$PATH

FROM base AS wheel
WORKDIR /source
COPY pyproject.toml README.md ./
COPY src src
COPY app app
COPY ingest ingest
COPY models models
COPY training training
RUN pip wheel --no-deps --wheel-dir dist .

# PyTorch has a layer of its own, as it is most of the image and seldom changes.
FROM base AS torch
ARG DEVICE=cpu
COPY constraints.txt /
RUN python -m venv /opt/sinktrace && case "$DEVICE" in \
    cpu) /opt/sinktrace/bin/pip install --constraint /constraints.txt --no-deps \
        --index-url https://download.pytorch.org/whl/cpu torch ;; \
    cuda) /opt/sinktrace/bin/pip install --constraint /constraints.txt torch ;; \
    *) echo "DEVICE must be cpu or cuda." >&2; exit 1 ;; \
    esac

FROM torch AS environment
COPY --from=wheel /source/dist /dist
ARG DEVICE=cpu
# In two steps, as XGBoost's CUDA build must be written over its CPU build.
RUN pip install --constraint /constraints.txt /dist/*.whl && if [ "$DEVICE" = cuda ]; then \
    pip install --constraint /constraints.txt "$(echo /dist/*.whl)[gpu]" \
    && python -c "import xgboost; assert xgboost.build_info()['USE_CUDA']"; fi

FROM base
RUN useradd --uid 10001 --create-home sinktrace \
    && install --directory --owner sinktrace --mode 700 /var/lib/sinktrace /storage
COPY --from=environment /opt/sinktrace /opt/sinktrace
USER 10001
WORKDIR /home/sinktrace
# Compiled loops are kept in the volume, which is writable even under --read-only.
ENV SINKTRACE_HOME=/var/lib/sinktrace NUMBA_CACHE_DIR=/var/lib/sinktrace/kernels
VOLUME /var/lib/sinktrace
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["sinktrace"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

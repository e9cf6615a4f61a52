FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends binutils
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir 'uv>=0.13,<0.14'
ENV UV_PROJECT_ENVIRONMENT=/opt/evenhand UV_LINK_MODE=copy
WORKDIR /opt/source
# Dependencies come first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-install-project --python python3
COPY README.md ./
COPY app ./app
COPY client ./client
COPY migrations ./migrations
RUN /opt/uv/bin/uv sync --frozen --no-dev --no-editable --python python3
# Libraries bring their tests and C sources, and PyArrow its clients for networks and cloud storage.
# Symbols go only from libraries that bundle no others, because `strip` can break those that do.
WORKDIR /opt/evenhand/lib/python3.11/site-packages
RUN find . -type d -name tests -prune -exec rm -r {} + \
    && find . -type f -regextype egrep -regex '.*\.(a|c|cc|cpp|h|pxd|pxi|pyi|pyx)' -delete \
    && rm -f pyarrow/*flight* pyarrow/*azure* pyarrow/*gcs* pyarrow/*s3* \
    && find _polars_runtime* fontTools kiwisolver sqlalchemy uvloop -name '*.so' -exec strip {} + \
    && /opt/evenhand/bin/python -m compileall -q -j 0 .

FROM python:3.11-slim-bookworm
# LightGBM's wheel does not bring its OpenMP library.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && apt-get clean && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home evenhand && install -d -o evenhand /data
COPY --from=build /opt/evenhand /opt/evenhand
ENV PATH=/opt/evenhand/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
USER 10001
# Without EVENHAND_DATABASE_URL, the SQLite file is created here.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/ready', timeout=5)"]
ENTRYPOINT ["evenhand"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]

# See docs/pipelines.md.
ARG BASE_IMAGE=debian:12-slim
ARG WEIGHTS=all

FROM ${BASE_IMAGE} AS tools
# Debian drops superseded versions from its archive, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --no-create-home --home-dir /tmp reproduce
COPY docker/tools.txt /opt/locks/
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --require-hashes -r /opt/locks/tools.txt
ENV PATH=/opt/venv/bin:$PATH VIRTUAL_ENV=/opt/venv

# A wrong WEIGHTS fails here, before the long steps.
FROM tools AS choice
ARG WEIGHTS
COPY docker/choose.py reproduce/models/catalog.py requirements/models.txt /opt/source/
# The lock goes on without its comments, so that a change to them installs nothing again.
RUN python /opt/source/choose.py "$WEIGHTS" /opt/source/catalog.py > /opt/chosen.txt \
    && grep -v '^ *#' /opt/source/models.txt > /opt/models.txt

FROM tools AS dependencies
ARG TORCH_BACKEND=""
COPY --from=choice /opt/models.txt /opt/locks/
COPY docker/torch.sh /opt/locks/
# A few packages come as source: the locked setuptools builds them, and nothing else is fetched.
# Another torch is installed in the same layer, so that the image holds only one.
RUN uv pip install --no-cache --no-build-isolation --compile-bytecode \
    --require-hashes -r /opt/locks/models.txt \
    && sh /opt/locks/torch.sh "$TORCH_BACKEND" /opt/locks/models.txt

# The pins alone leave this stage, so other code can change without a new download.
FROM dependencies AS pins
COPY dsp /opt/source/dsp
COPY reproduce /opt/source/reproduce
COPY docker/pins.py /opt/source/
COPY --from=choice /opt/chosen.txt /opt/
RUN python /opt/source/pins.py < /opt/chosen.txt > /opt/pins.json

FROM dependencies
ENV HF_HUB_CACHE=/weights REPRODUCE_MIRROR=/opt/recordings
ARG HF_ENDPOINT=https://huggingface.co
COPY --from=pins /opt/pins.json /opt/locks/
COPY docker/bake.py /opt/locks/
# Any user may add to /weights, as CCMusic's download does, but not change what is baked.
RUN HF_HOME=/tmp/hub python /opt/locks/bake.py /opt/locks/pins.json \
    && rm -rf /tmp/hub /weights/.locks \
    && mkdir -p /weights /opt/recordings /cache /results \
    && chmod -R a+rX /weights /opt/recordings \
    && chmod 1777 /weights /cache /results

COPY . /opt/source
RUN uv pip install --no-cache --no-build-isolation --no-deps /opt/source \
    && python -m compileall -q /opt/venv/lib/python3*/site-packages/reproduce

ARG BASE_IMAGE
ARG WEIGHTS
LABEL org.opencontainers.image.title="timbre-reproduce" \
    org.opencontainers.image.base.name="${BASE_IMAGE}" \
    org.opencontainers.image.description="Do language-audio embeddings hear timbre as people do? \
Built with WEIGHTS=${WEIGHTS}. For non-commercial use only if that is all, or names muq-mulan or openflam."

# A --user may have no account: libraries then take its name and home from here.
ENV HOME=/tmp USER=reproduce NUMBA_CACHE_DIR=/cache/numba \
    REPRODUCE_CACHE=/cache REPRODUCE_IN_IMAGE=1 PYTHONUNBUFFERED=1
USER 1000:1000
# So the default --out, `results`, is /results.
WORKDIR /
ENTRYPOINT ["tini", "--", "reproduce"]
CMD ["--help"]

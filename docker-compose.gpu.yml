# Scores and retrains on a GPU: docker compose -f docker-compose.yml -f docker-compose.gpu.yml ...
x-gpu: &gpu
  image: sinktrace:cuda
  build:
    context: .
    args:
      DEVICE: cuda
  environment:
    SINKTRACE_DEVICE: cuda
  deploy:
    resources:
      reservations:
        devices:
          - driver: nvidia
            count: 1
            capabilities: [gpu]

services:
  worker: *gpu
  retrain: *gpu

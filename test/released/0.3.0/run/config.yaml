# Written by FaithSteer 0.3.0. To repeat the run: faithsteer run --config THIS_FILE
version: 2
reduce: true
data:
  - ../pairs.jsonl
methods:
  - caa
model: ../tiny
threads: 1
precision: f16
calibration: 2
test-size: 4
layer: 1
operation:
  - add
  - ablate
capability: ../pairs.jsonl
capability-size: 4
stressors:
  - role
  - few-shot
controls: none

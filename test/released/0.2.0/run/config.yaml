# Written by FaithSteer 0.2.0. To repeat the run: faithsteer run --config THIS_FILE
version: 1
model: ../tiny
threads: 1
precision: f16
data:
  - ../pairs.jsonl
calibration: 2
test-size: 4
methods:
  - caa
layer: 1
operation:
  - add
  - ablate
reduce: true
capability: ../pairs.jsonl
capability-size: 4
stressors:
  - role
  - few-shot
controls: none
thresholds: {}

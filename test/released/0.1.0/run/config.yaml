# Written by FaithSteer 0.1.0. To repeat the run: faithsteer run --config THIS_FILE
version: 1
model: ../tiny
threads: 1
data: ../pairs.jsonl
calibration: 2
test-size: 4
methods:
  - caa
layer: 1
capability: ../pairs.jsonl
capability-size: 4
stressors:
  - role
  - few-shot
controls: none
thresholds: {}

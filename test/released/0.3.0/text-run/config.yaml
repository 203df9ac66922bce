# Written by FaithSteer 0.3.0. To repeat the run: faithsteer run --config THIS_FILE
version: 2
data:
  - ../preferences.jsonl
model: ../tiny
threads: 1
precision: f16
calibration: 1
test-size: 2
layer: 1
capability: none
stressors:
  - role
controls: none
max-tokens: 4
rule: "!"

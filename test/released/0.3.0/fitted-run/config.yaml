# Written by FaithSteer 0.3.0. To repeat the run: faithsteer run --config THIS_FILE
version: 2
trait: formal
methods:
  - distil
model: ../tiny
limit: 3
threads: 1
precision: f16
alpha: 1
capability: none
stressors:
  - role
controls: none
max-tokens: 4
rule: "!"

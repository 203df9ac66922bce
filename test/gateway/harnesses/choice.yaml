# lm-eval's own OpenBookQA task, on a local file in the publisher's layout.
task: choice
dataset_path: json
dataset_kwargs: { data_files: { test: items.jsonl } }
test_split: test
output_type: multiple_choice
doc_to_text: "{{question.stem}}"
doc_to_choice: "{{question.choices | map(attribute='text') | list}}"
doc_to_target: "{{'ABCD'.index(answerKey)}}"
metric_list: [{ metric: acc }]

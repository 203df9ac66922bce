task: written
dataset_path: json
dataset_kwargs: { data_files: { test: questions.jsonl } }
test_split: test
output_type: generate_until
doc_to_text: "{{question}}"
doc_to_target: "{{target}}"
generation_kwargs: { until: ["\n\n"], do_sample: false, max_gen_toks: 16 }
metric_list: [{ metric: exact_match }]

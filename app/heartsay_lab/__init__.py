"""The measurements behind every published figure, and the training of the text model.

- `harness`: what all evaluations share: temporary memory, data files, run folders, statistics and reports
- `speed`: `eval latency`, `endurance`, `strain`, `wer`, `calls` and `load`
- `memory`: `eval locomo`, `alpha` and `scale`
- `studies`: `eval ab` and `es-memeval`, which have a simulated person and an LLM judge
- `conversations`: `eval conversations` and `ratings`
- `emotion`: `eval emotion`
- `figures`: `eval results`, which publishes the files in `results/`
- `training`: `train text`
"""

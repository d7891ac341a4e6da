# Multi30k image descriptions, English to German, with a larger training budget.
# Elliott et al. 2016, 2017; Barrault et al. 2018. For non-commercial research and education.
source_lang: en
target_lang: de
data:
  corpus: multi30k
model:
  dropout: 0.25
training:
  max_epochs: 46
  consistency: 0.5
  learning_rate: 0.002

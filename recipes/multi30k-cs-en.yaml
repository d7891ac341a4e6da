# Multi30k image descriptions, Czech to English.
# Elliott et al. 2016, 2017; Barrault et al. 2018. For non-commercial research and education.
source_lang: cs
target_lang: en
data:
  corpus: multi30k

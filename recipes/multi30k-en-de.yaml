# Multi30k image descriptions, English to German.
# Elliott et al. 2016, 2017; Barrault et al. 2018. For non-commercial research and education.
source_lang: en
target_lang: de
data:
  corpus: multi30k

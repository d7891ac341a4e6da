# Multi30k image descriptions, German to English.
# Elliott et al. 2016, 2017; Barrault et al. 2018. For non-commercial research and education.
source_lang: de
target_lang: en
data:
  corpus: multi30k

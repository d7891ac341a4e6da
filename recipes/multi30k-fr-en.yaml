# Multi30k image descriptions, French to English.
# Elliott et al. 2016, 2017; Barrault et al. 2018. For non-commercial research and education.
source_lang: fr
target_lang: en
data:
  corpus: multi30k

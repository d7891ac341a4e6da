# Tatoeba everyday sentences, Japanese to English.
# By Tatoeba's contributors, as compiled by manythings.org. CC BY 2.0 FR.
source_lang: ja
target_lang: en
data:
  corpus: tatoeba

# Tatoeba everyday sentences, English to German.
# By Tatoeba's contributors, as compiled by manythings.org. CC BY 2.0 FR.
source_lang: en
target_lang: de
data:
  corpus: tatoeba

# Tatoeba everyday sentences, English to Japanese.
# By Tatoeba's contributors, as compiled by manythings.org. CC BY 2.0 FR.
source_lang: en
target_lang: ja
data:
  corpus: tatoeba

# Tatoeba everyday sentences, English to Chinese.
# By Tatoeba's contributors, as compiled by manythings.org. CC BY 2.0 FR.
source_lang: en
target_lang: zh
data:
  corpus: tatoeba

# IMDb film reviews, positive or negative.
# Maas et al. 2011, who ask to be cited.
task: classification
data:
  corpus: imdb

# Flickr8k image captioning, with hard attention.
# Hodosh, Young and Hockenmaier 2013. No license is stated; image rights remain with the owners.
task: captioning
data:
  corpus: flickr8k
model:
  attention: hard

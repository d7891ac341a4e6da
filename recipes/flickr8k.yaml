# Flickr8k image captioning, with soft attention.
# Hodosh, Young and Hockenmaier 2013. No licence is stated; the photographs are their owners'.
task: captioning
data:
  corpus: flickr8k

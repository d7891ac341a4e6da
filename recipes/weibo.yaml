# Weibo posts in Chinese, positive or negative.
# The corpus weibo2018, collected and labeled by dengxiuqi, who states no license.
task: classification
data:
  corpus: weibo2018

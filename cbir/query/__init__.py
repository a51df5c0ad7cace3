"""From the images that a caller names to their results: searching, answering and pooling exams."""

"""Files to pixels and labels: `folder` finds the images, `image` decodes one, `labels` reads their table."""

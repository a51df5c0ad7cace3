"""From a film to its anatomy: the breast, the pectoral muscle, dense tissue and the ROI."""

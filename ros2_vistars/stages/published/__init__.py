"""The stages that `model.profile=published` uses in place of looming, segmentation and memory."""

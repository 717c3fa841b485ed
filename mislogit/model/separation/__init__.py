"""Whether the maximum likelihood estimate exists, and which rows and terms are at fault if not."""

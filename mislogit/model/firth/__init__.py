"""What Firth's objective needs beyond the driver: a search among its maxima, and a precise evaluation."""

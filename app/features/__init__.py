"""One folder for each feature, and in it one for each kind of job."""

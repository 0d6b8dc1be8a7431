"""Feature matrices, penalties and the sample-exact LMS family. Arrays in, arrays out."""

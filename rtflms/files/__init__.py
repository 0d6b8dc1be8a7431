"""All that is read or stored: audio, responses, configs, recordings and results."""

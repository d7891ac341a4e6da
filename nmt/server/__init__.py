"""HTTP server: a JSON API and a web page. All results come from `nmt.inference`."""

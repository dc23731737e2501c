// Package calibration measures how often releases end wrongly, and what a bad one costs. It runs the controller's
// own decisions, checks and comparisons against simulated traffic, which is scraped as Prometheus would scrape it.
package calibration

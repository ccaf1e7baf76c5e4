"""The papers' study: networks on whole configurations, on a fixed grid."""

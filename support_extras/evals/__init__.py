"""Result files for `support-eval`, which let a run resume and be compared with another."""

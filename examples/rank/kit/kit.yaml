# A kit sets the engine's own coefficients. These are the defaults, but for rerank.enabled.
retrieval:
  backend: auto
  recency:
    enabled: true
    half_life_days: 90
  rerank:
    enabled: true
    top_k: 50
  strategy_params:
    score_weight: 0.7
    overlap_weight: 0.3

# A kit sets the engine's own coefficients. These are the defaults, but for rerank.enabled.
retrieval:
  rerank:
    enabled: true
    top_k: 50
  strategy_params:
    score_weight: 0.7
    overlap_weight: 0.3
  # Only the memory benchmark takes these, since a collection's pools are fixed.
  # backend: auto
  # recency:
  #   enabled: true
  #   half_life_days: 90

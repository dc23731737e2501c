# features: {Splits:true Matches:false Mirrors:false Sticks:false}
# blocks: spec.analysis.match is not supported by provider replicas, and without it any user could reach the canary: remove it, or use provider gatewayapi:v1

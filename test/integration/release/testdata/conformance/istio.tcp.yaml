service: {appProtocol: TCP, match: [{port: 80}]}

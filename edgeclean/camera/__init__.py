"""Sources of frames: a GenICam camera, a folder of pictures or a video."""

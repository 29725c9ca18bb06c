@rem "npm start" runs "exec node", so that a signal reaches the crawler and not the shell. This is exec for Windows.
@%*

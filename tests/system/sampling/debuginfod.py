"""A debuginfod server on loopback. It serves the folder `served`, or with `stall` never answers.

It writes its address to the file `url`, and a line for each request to standard error.
"""
import functools
import http.server
import os
import sys
import time


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if 'stall' in sys.argv:
            self.log_message('stalled %s', self.path)
            time.sleep(600)
        super().do_GET()


server = http.server.ThreadingHTTPServer(('127.0.0.1', 0),
                                         functools.partial(Handler, directory='served'))
with open('url.new', 'w') as file:
    file.write(f'http://127.0.0.1:{server.server_port}')
os.rename('url.new', 'url')
server.serve_forever()

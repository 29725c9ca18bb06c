"""Scrapy on the scraping benchmark: python scrapy_rows.py TASK_AS_JSON SEED

Writes rows.jsonl in the current directory.
"""

import json
import sys

import scrapy
from scrapy.crawler import CrawlerProcess

task = json.loads(sys.argv[1])


class RowSpider(scrapy.Spider):
    name = "rows"
    start_urls = [sys.argv[2]]

    def parse(self, response):
        for element in response.css(task["each"]):
            yield {name: element.css(f"{css}::text").get() for name, css in task["select"].items()}
        yield from response.follow_all(css=task["follow"])


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": task["concurrency"],
        "CONCURRENT_REQUESTS_PER_DOMAIN": task["concurrency"],
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "FEEDS": {"rows.jsonl": {"format": "jsonlines"}},
    }
)
process.crawl(RowSpider)
process.start()
